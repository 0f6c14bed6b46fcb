import json
import subprocess
import sys

PROBE = """
import ctypes, json, resource, traceback
from tl_lsp.worker.tilelang import front_end

files = resource.getrlimit(resource.RLIMIT_NOFILE)
{start}
from tilelang import tvm

try:
    tvm.tirx.IntImm("int8", 1000)
except ValueError as error:
    thrower = traceback.extract_tb(error.__traceback__)[-1].filename

[library] = {{line.split()[-1] for line in open("/proc/self/maps") if line.endswith("/libtvm_ffi.so\\n")}}
backtrace = ctypes.CDLL(library).TVMFFIBacktrace
backtrace.restype = ctypes.POINTER(ctypes.c_char_p)
frames = backtrace(None, 0, None, 1)[0].decode()
print(json.dumps([frames, thrower, resource.getrlimit(resource.RLIMIT_NOFILE) == files]))
"""


def probe(start):
    done = subprocess.run([sys.executable, "-c", PROBE.format(start=start)], capture_output=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def test_a_warm_worker_names_no_native_frames_but_the_one_that_threw():
    plain_frames, plain_thrower, _ = probe("")
    assert plain_frames
    assert plain_thrower.endswith(".cc")
    assert probe("front_end.warm()") == ["", plain_thrower, True]
