"""The rows to time, as JSON for tl_lsp/worker/tilelang/timing.py: python benchmarks/rows.py families|sweeps|repeats."""

# ruff: noqa: E501

import ast
import csv
import itertools
import json
import random
import re
import sys
from pathlib import Path

HERE = Path(__file__).parent
KERNELS = HERE.parent / "tl_lsp/calibration/kernels"
TILE = re.compile(r"block_\w+|stages|threads|rows")

# A problem gives a kernel's arguments that are no tile parameters, in order; a tile gives the others.
GEMM = "64 64 32 3 128, 64 64 64 4 128, 64 128 64 2 128, 128 64 64 3 128, 128 128 32 2 128, 128 128 64 3 128, 128 128 64 0 128, 128 128 64 4 256, 128 256 64 3 256, 256 128 32 4 256, 64 256 64 3 256, 128 128 128 2 256"
SMALL_GEMM = "32 32 32 2 64, 32 64 64 3 128, 64 64 32 2 128, 64 64 64 4 128, 64 128 64 3 128, 128 64 64 1 128, 128 128 32 3 128, 128 128 64 3 256"
CONVOLUTION = "64 64 32 3 128, 64 64 64 2 128, 128 64 64 3 128, 128 128 32 3 128, 128 128 64 3 256, 64 128 64 4 128"
ROWS = "1 64, 1 128, 1 256, 2 128, 4 128, 4 256, 8 256"
TRANSPOSE = "16 16 64, 32 32 128, 32 32 256, 64 64 128, 64 64 256, 128 32 256, 8 128 128, 128 64 256"
STREAM = "1 256 128, 1 1024 128, 8 128 128, 16 256 256, 64 64 128, 128 128 256"
ATTENTION = (
    "64 32 2 128, 64 64 1 128, 64 64 2 128, 64 128 2 128, 128 64 1 128, 128 64 2 256, 128 128 1 256, 128 128 2 256"
)

# Kernel, tiles drawn for each problem, problems, tiles.
FAMILIES = [
    ("gemm_nn", 4, "3072 3072 3072 False, 1000 1528 2008 False, 2048 4096 1024 True", GEMM),
    ("gemm_swizzled", 4, "8192 8192 4096 10, 4096 14336 4096 4, 2048 2048 2048 8", GEMM),
    ("gemm_staged", 4, "4096 4096 4096, 8192 6144 256, 768 768 768, 1536 5120 1280", GEMM),
    ("gemm_unspecialized", 5, "4096 4096 4096, 1024 1024 2048, 6144 3072 512", GEMM),
    ("gemm_parallel_loads", 4, "2560 2560 2560, 256 4096 4096", GEMM),
    ("gemm_persistent", 3, "4096 4096 2048 132, 3072 5120 512 264", GEMM),
    ("gemm_typed", 4, "4096 4096 4096 int8, 1024 3072 8192 int8", "64 64 64 3 128, 128 128 64 3 128, 128 128 128 3 128, 128 256 128 3 256, 128 64 128 2 128"),
    ("gemm_typed", 4, "4096 4096 2048 float32, 1024 1536 1024 float32", "64 64 32 3 128, 128 128 16 3 128, 128 128 32 3 128, 128 256 32 3 256, 128 64 32 2 128"),
    ("gemm_outer", 4, "2048 2048 2048, 512 768 1024", "32 32 32 128, 64 64 16 128, 64 64 32 256, 128 128 16 256, 128 64 8 256"),
    ("gemm_naive", 3, "1024 1024 1024, 256 512 384", "16 16, 8 32, 32 8, 2 128"),
    ("batched_gemm", 4, "64 512 512 64 False, 16 1024 1024 1024 False, 512 128 128 128 True, 8 2048 1408 2048 True, 12 384 384 192 False, 96 1024 64 1024 False", SMALL_GEMM),
    ("gemm_bias", 4, "4096 4096 1024 relu, 8192 3072 768 gelu, 512 2048 2048 gelu, 2048 5120 5120 relu", GEMM),
    ("gemm_gated", 4, "2048 11008 4096, 128 5632 2048, 4096 1536 1024", "64 64 64 3 128, 64 128 64 2 128, 128 64 64 3 128, 128 128 32 3 256, 128 128 64 3 256, 128 128 64 2 128"),
    ("split_gemm", 4, "256 256 32768 16 False, 128 4096 8192 4 False, 1024 1024 16384 2 True, 2048 2048 4096 8 False, 512 768 12288 6 True", SMALL_GEMM),
    ("convolution", 4, "32 56 128 128 3 1 False, 64 14 256 512 3 1 False, 8 64 64 128 5 2 False", CONVOLUTION),
    ("convolution", 4, "32 56 128 128 3 1 True, 16 28 256 256 3 2 True, 32 28 512 128 1 1 True", CONVOLUTION),
    ("softmax", 4, "16384 4096 float16, 4096 1024 float32, 8192 3072 bfloat16, 256 2048 float16", ROWS),
    ("softmax", 3, "262144 128 float16", "1 32, 8 128, 64 256"),
    ("softmax_online", 4, "4096 32768, 128 131072, 8192 6144", "1 256 128, 1 1024 128, 1 2048 256, 4 512 128, 16 256 256, 2 2048 128"),
    ("layer_norm", 4, "16384 4096 False, 8192 768 False, 8192 5120 True, 2048 2048 True, 32768 1024 True", ROWS),
    ("row_sum", 4, "8192 8192 float32, 256 65536 float16, 50000 1024 float16", "1 256 128, 1 1024 128, 4 1024 256, 16 128 128, 32 256 256, 128 32 128"),
    ("column_sum", 4, "8192 8192, 32768 1536", "32 32 0 128, 64 64 2 128, 128 64 3 256, 32 128 3 128, 256 16 2 128"),
    ("column_sum_atomic", 3, "16384 4096, 65536 256", "8 128, 64 256, 512 128, 4096 64"),
    ("gemv", 4, "8192 8192, 28672 8192, 2048 2560", "1 512 64, 2 512 128, 4 256 128, 16 128 128, 64 64 256, 8 512 256"),
    ("gemv_staged", 3, "14336 4096, 4096 11008", "8 256 2 128, 32 128 3 128, 64 256 2 256, 128 64 0 128"),
    ("gemv_thread_per_row", 3, "16384 4096, 4096 1024", "1 128, 8 32, 8 128, 2 64"),
    ("gemv_split", 3, "4096 16384, 1024 3072", "1 1024 128, 8 512 128, 32 128 256, 64 32 128"),
    ("transpose_naive", 4, "8192 8192 float32, 3072 5120 float16", TRANSPOSE),
    ("transpose_shared", 4, "8192 8192 float32, 16384 6144 float16, 1000 3000 float32", TRANSPOSE),
    ("transpose_padded", 4, "8192 8192 float32, 2048 4096 float16", TRANSPOSE),
    ("dequantize", 4, "8192 8192 4 128, 4096 11008 8 128, 1024 2048 4 64", STREAM),
    ("dequantize_staged", 3, "14336 4096", "8 256 128, 64 64 128, 128 128 256"),
    ("dequantize_gemm", 3, "16 8192 8192 4", "16 32 128 2 128, 16 64 128 3 128, 16 128 64 2 128"),
    ("dequantize_gemm", 3, "2048 4096 4096 4, 256 6144 4096 8", "64 64 64 2 128, 128 128 64 2 256, 64 128 128 3 128, 256 128 64 2 256"),
    ("dequantize_gemm_registers", 3, "64 14336 4096, 2048 4096 4096", "64 64 128 3 128, 64 128 64 2 128, 128 128 128 2 256, 32 64 64 4 128"),
    ("decode_grouped", 4, "32 32 8 4096 128 1, 1 32 8 32768 128 16, 4 64 4 8192 128 1, 8 32 8 8192 128 4, 64 16 2 1536 64 1", "64 64 1 128, 64 64 2 128, 64 128 2 128, 64 32 3 128, 16 64 2 32, 64 128 0 128"),
    ("decode_single", 3, "16 32 2048 128, 2 40 4096 64", "16 128, 32 128, 64 256, 128 256"),
    ("attention_bshd", 4, "2 32 8 4096 128 True True, 8 16 16 2048 64 False True, 1 28 4 1536 128 False False, 32 12 12 512 64 True False, 4 16 16 1024 32 False False", ATTENTION),
    ("attention_bshd", 3, "1 16 2 4096 256 True True", "64 32 2 128, 64 64 1 128, 128 64 1 256"),
    ("attention", 3, "1 8 512 128 False, 3 20 2304 96 True", ATTENTION),
    ("gelu", 3, "100000000 tanh, 3145728 tanh, 33554432 erf", "128 128, 512 128, 1024 128, 4096 256, 16384 256"),
    ("swiglu", 3, "8192 14336, 512 2816", STREAM),
    ("rope", 3, "16384 32 128 True, 4096 24 64 False", "1 32, 4 128, 16 128, 64 256"),
    ("convert", 3, "8192 8192 float32 float16, 4096 7168 bfloat16 float8_e4m3fn, 2000 3001 float16 float32", STREAM),
    ("copy_strided", 1, "16777216 2 False, 8388608 8 False, 2097152 32 False, 16777216 2 True, 4194304 16 True", "256 256, 1024 128"),
    ("copy_tiles", 5, "8192 8192, 1024 1536", "4 16 32, 8 8 64, 256 8 128, 128 16 128, 64 64 128, 1 512 64, 128 256 256"),
    ("cumsum_rows", 3, "16384 1024, 2048 4096, 131072 64", "1 32, 1 128, 4 128, 8 256"),
    ("cumsum_columns", 3, "2048 32768, 512 4096", "32, 128, 512"),
    ("probe_empty", 1, "1, 132, 2048", "128"),
    ("probe_empty", 3, "32768, 500000", "32, 256, 1024"),
    ("probe_write", 1, "1048576, 8388608, 33554432, 268435456", "2048 256"),
    ("probe_read", 1, "1048576 512 1, 8388608 4096 1, 268435456 16384 8, 1048576 1 512, 34603008 132 128", "2048 256"),
    ("probe_read", 1, "2099200 1056 256, 4196352 1056 256, 6293504 1056 256, 10487808 1056 256, 16779264 1056 256", "2048 256"),
    ("probe_read", 1, "2099200 1056 397, 4196352 1056 397, 6293504 1056 397, 10487808 1056 397, 16779264 1056 397", "2048 256"),
    ("probe_chain", 1, "67108864 256, 67108864 2048, 262144 16384, 1024 16384", ""),
    ("probe_arithmetic", 1, "8650752 1024 False, 8650752 256 True", "2048 256"),
]  # fmt: skip

# Kernel, problem, the values of each tile parameter.
SWEEPS = [
    ("gemm", "4096 8192 4096 float16", "64 128 256, 64 128 256, 32 64 128, 2 3 4 6, 128 256 512"),
    ("gemm", "1536 2048 1536 float16", "64 128 256, 64 128 256, 32 64 128, 2 3 4 6, 128 256"),
    ("gemm", "32 12288 4096 float16", "32 64, 32 64 128 256, 64 128 256, 2 3 4 6, 128"),
    ("gemm", "640 5120 13824 bfloat16", "64 128 256, 64 128 256, 32 64 128, 2 3 4 6, 128 256"),
    ("attention", "2 16 4096 128 True", "64 128 256, 32 64 128 256, 1 2 3 4, 128 256 512"),
    ("attention", "8 12 1024 64 False", "64 128 256, 32 64 128 256, 1 2 3 5, 128 256 512"),
    ("attention", "1 24 3072 128 False", "64 128 256, 32 64 128 256, 1 2 3 4, 128 256 512"),
    ("rms_norm", "4096 4096", "1 2 4 8 16, 32 64 128 256 512 1024"),
    ("softmax", "12288 2048 float16", "1 2 4 8 16, 32 64 128 256 512 1024"),
    ("row_sum", "2048 16384 float32", "1 2 4 8 16, 64 256 1024 4096, 64 128 256 512"),
    ("gemm", "2304 3584 2560 float16", "64 128 256, 64 128 256, 32 64 128, 2 3 4 6, 128 256"),
    ("gemm", "128 8192 8192 float16", "64 128, 32 64 128 256, 64 128 256, 2 3 4 6, 128 256"),
    ("attention", "4 8 2048 64 True", "64 128 256, 32 64 128 256, 1 2 3 5, 128 256 512"),
    ("attention_bshd", "2 16 4 2048 128 False True", "64 128 256, 32 64 128 256, 1 2 3 4, 128 256 512"),
    ("softmax", "8192 4096 float32", "1 2 4 8 16, 32 64 128 256 512 1024"),
    ("layer_norm", "12288 2048 False", "1 2 4 8 16, 32 64 128 256 512 1024"),
    ("gemv", "12288 4096", "1 2 4 8 16 32, 64 256 1024 4096, 64 128 256"),
    # Neither the model's form nor the search was chosen with these in view.
    ("gemm", "256 6144 12288 float16", "64 128 256, 32 64 128 256, 64 128, 2 3 4 6, 128 256"),
    ("gemm", "5120 1280 3072 bfloat16", "64 128 256, 64 128 256, 32 64 128, 2 3 4 6, 128 256"),
    ("attention", "2 12 6144 128 True", "64 128 256, 32 64 128 256, 1 2 3 4, 128 256 512"),
    ("attention_bshd", "4 8 8 1536 64 False False", "64 128 256, 32 64 128 256, 1 2 3 5, 128 256 512"),
    ("softmax", "32768 1024 bfloat16", "1 2 4 8 16 32, 32 64 128 256 512 1024"),
    ("row_sum", "8192 4096 float16", "1 2 4 8 16, 64 256 1024 4096, 32 64 128 256 512"),
]
SHARED_BYTES = 227 << 10  # of a block on Hopper


def signatures():
    """Each kernel's family and parameters."""
    return {
        node.name: (path.stem, [each.arg for each in node.args.args])
        for path in KERNELS.glob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.FunctionDef)
    }


SIGNATURES = signatures()


def values(text):
    return [word if word[0].islower() else ast.literal_eval(word) for word in text.split()]


def row(kernel, problem, tile):
    family, names = SIGNATURES[kernel]
    given = dict(zip([name for name in names if not TILE.fullmatch(name)], values(problem), strict=True))
    given.update(zip([name for name in names if TILE.fullmatch(name)], tile, strict=True))
    return {"family": family, "kernel": kernel, "arguments": {name: given[name] for name in names}}


def families():
    for kernel, count, problems, tiles in FAMILIES:
        for problem in problems.split(", "):
            for tile in random.Random(kernel + problem).sample(tiles.split(", "), count):
                yield row(kernel, problem, values(tile))


def is_sensible(arguments):
    """The buffers fit, a thread holds at most 256 accumulators, and each warp of attention has 16 rows of queries."""
    match arguments:
        case {"block_Q": queries, "block_KV": keys, "dim": dim, "stages": stages, "threads": threads}:
            held, staged = queries * dim, (queries + 2 * keys * stages) * dim
            return threads <= 2 * queries and held <= 256 * threads and 2 * staged <= SHARED_BYTES
        case {"block_M": m, "block_N": n, "block_K": k, "stages": stages, "threads": threads}:
            return m * n <= 256 * threads and 2 * (m + n) * k * stages <= SHARED_BYTES
        case {"rows": rows, "N": width, "threads": threads}:
            return rows * arguments.get("block_N", width) <= 256 * threads
    return arguments["block_N"] * arguments["block_K"] <= 256 * arguments["threads"]


def sweeps():
    for kernel, problem, axes in SWEEPS:
        rows = (row(kernel, problem, tile) for tile in itertools.product(*map(values, axes.split(", "))))
        yield from (each for each in rows if is_sensible(each["arguments"]))


def repeats():
    with (HERE / "timings/h200_reference.csv").open() as file:
        for each in csv.DictReader(file):
            yield {"family": each["family"], "kernel": each["kernel"], "arguments": json.loads(each["arguments"])}


if __name__ == "__main__":
    json.dump(list({"families": families, "sweeps": sweeps, "repeats": repeats}[sys.argv[1]]()), sys.stdout)
