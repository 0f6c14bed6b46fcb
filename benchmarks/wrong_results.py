"""Shows on a Hopper GPU that what the rules warn of goes wrong, and that the repair is right.

    python benchmarks/wrong_results.py [NAME...]

It needs only TileLang and torch. Each kernel takes a 256 x 256 matrix and writes into another, which starts as zeros.
The exit status is 0 if each bad kernel is wrong or crashes, and each fixed one is right.
"""

import subprocess
import sys

import tilelang
import tilelang.language as T
import torch

N = 256
RUNS = 5  # a race need not be lost each time


@tilelang.jit
def rebound_name(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(N, threads=128) as row:
            for i in T.Parallel(N):
                slope = T.alloc_var("float32", init=1.0) if fixed else 1.0
                if X[row, i] < 0:
                    slope = 0.5
                Y[row, i] = X[row, i] * slope

    return main


@tilelang.jit
def stale_sum(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(1, threads=128):
            # `total` takes over the memory of `scratch`, so it does not start as zeros by luck.
            scratch = T.alloc_shared((N,), "float32")
            total = T.alloc_shared((N,), "float32")
            for i in T.Parallel(N):
                scratch[i] = X[0, i]
            for i in T.Parallel(N):
                Y[1, i] = scratch[N - 1 - i]
            if fixed:
                T.clear(total)
            for row in T.serial(N):
                for i in T.Parallel(N):
                    total[i] += X[row, i]
            T.copy(total, Y[0, :])

    return main


@tilelang.jit
def short_slice(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(N, threads=128) as row:
            line = T.alloc_fragment((N,), "float32")
            T.clear(line)
            T.copy(X[row, 0 : N // 2], line[0 : N // 2] if fixed else line)
            T.copy(line, Y[row, :])

    return main


@tilelang.jit
def long_slice(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(N, threads=128) as row:
            line = T.alloc_fragment((N if fixed else N // 2,), "float32")
            T.copy(X[row, 0], line)
            T.copy(line, Y[row, :])

    return main


@tilelang.jit
def serial_fragment(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(1, threads=64):
            line = T.alloc_fragment((N,), "float32")
            T.copy(X[0, :], line)
            for i in T.Parallel(N) if fixed else T.serial(N):
                Y[0, i] = line[i]

    return main


@tilelang.jit
def atomic_on_slice(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(N, threads=N) as row:
            T.atomic_add(Y[row, 0] if fixed else Y[row, 0:1], X[row, T.get_thread_binding()])

    return main


@tilelang.jit
def read_then_load(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(1, threads=128):
            last = T.alloc_shared((N,), "float32")
            T.clear(last)
            for row in T.Pipelined(N, num_stages=0 if fixed else 2):
                for i in T.Parallel(N):
                    Y[row, i] = last[i]
                T.copy(X[row, :], last)

    return main


@tilelang.jit
def late_index(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(1, threads=128):
            line = T.alloc_shared((N,), "float32")
            source = T.alloc_var("int32", init=0)
            for row in T.Pipelined(N, num_stages=0 if fixed else 2):
                T.copy(X[source, :], line)
                for i in T.Parallel(N):
                    Y[row, i] = line[i]
                source += 1

    return main


@tilelang.jit
def skipped_load(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(1, threads=128):
            line = T.alloc_shared((N,), "float32")
            first = T.alloc_shared((N,), "float32")
            for row in T.Pipelined(N, num_stages=0 if fixed else 2):
                if row == 0:
                    T.copy(X[0, :], first)
                T.copy(X[row, :], line)
                for i in T.Parallel(N):
                    Y[row, i] = line[i] - first[i]

    return main


@tilelang.jit
def early_reload(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(1, threads=128):
            line = T.alloc_shared((N,), "float32")
            for row in T.Pipelined(N - 1, num_stages=0 if fixed else 2):
                T.copy(Y[row, :], line)
                for i in T.Parallel(N):
                    Y[row + 1, i] = line[i] + X[row, i]

    return main


@tilelang.jit
def short_grid(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(T.ceildiv(N, 24) if fixed else N // 24, threads=128) as block:
            for i, j in T.Parallel(24, N):
                Y[block * 24 + i, j] = X[block * 24 + i, j]

    return main


@tilelang.jit
def past_the_end(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(N, threads=128) as row:
            line = T.alloc_shared((N,), "float32")
            T.copy(X[row, :], line)
            for i in T.Parallel(N):
                Y[row, i] = line[(i + 1) % N if fixed else i + 1]

    return main


@tilelang.jit
def racing_threads(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(N, threads=128) as row:
            for i in T.Parallel(N):
                if fixed:
                    T.atomic_add(Y[row, 0], X[row, i])
                else:
                    Y[row, 0] += X[row, i]

    return main


@tilelang.jit
def racing_blocks(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(N, threads=128) as row:
            for i in T.Parallel(N):
                if fixed:
                    T.atomic_add(Y[0, i], X[row, i])
                else:
                    Y[0, i] += X[row, i]

    return main


@tilelang.jit
def flipped_in_place(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(N, threads=64) as row:
            line = T.alloc_shared((N,), "float32")
            flipped = T.alloc_shared((N,), "float32") if fixed else line
            T.copy(X[row, :], line)
            for i in T.Parallel(N):
                flipped[i] = line[N - 1 - i]
            T.copy(flipped, Y[row, :])

    return main


@tilelang.jit
def partial_sum(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(N // 16, threads=128) as block:
            tile = T.alloc_fragment((16, N), "float32")
            total = T.alloc_fragment((16,), "float32")
            T.copy(X[block * 16, 0], tile)
            if fixed:
                T.reduce_sum(tile, total, dim=1)
            else:
                T.clear(total)
                for i, j in T.Parallel(16, N):
                    total[i] += tile[i, j]
            for i in T.Parallel(16):
                Y[block * 16 + i, 0] = total[i]

    return main


@tilelang.jit
def dropped_barrier(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(1, threads=N):
            line = T.alloc_shared((N,), "float32")
            lane = T.get_thread_binding()
            if True if fixed else X[0, lane] < 100:
                for row in T.serial(N):
                    line[lane] = X[row, lane]
                    Y[row, lane] = line[N - 1 - lane]

    return main


@tilelang.jit
def unaligned_store(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((32, 32), "float32")
            T.copy(X[0, 0], tile)
            T.copy(tile, Y[0:32, 1:33], disable_tma=fixed)

    return main


@tilelang.jit
def scattered_operand(fixed):
    @T.prim_func
    def main(X: T.Tensor((N, N), "float32"), Y: T.Tensor((N, N), "float32")):
        with T.Kernel(1, threads=64):
            tile = T.alloc_shared((32, 32), "float16")
            square = T.alloc_fragment((32, 32), "float32")
            if not fixed:
                T.annotate_layout({tile: T.Layout((32, 32), lambda i, j: [j, i])})
            T.copy(X[0, 0], tile)
            T.gemm(tile, tile, square, clear_accum=True)
            T.copy(square, Y[0, 0])

    return main


def placed(values, row=0, column=0):
    """In a matrix of zeros."""
    height, width = values.shape
    return torch.nn.functional.pad(values, (column, N - column - width, row, N - row - height))


def row_sums(x):
    return placed(x.sum(1, keepdim=True))


# By name: the code that the bad kernel gets, and the right result.
CASES = {
    "rebound_name": ("rebind-in-branch", lambda x: torch.where(x < 0, x * 0.5, x)),
    "stale_sum": ("uninitialized-accumulator", lambda x: placed(torch.stack([x.sum(0), x[0].flip(0)]))),
    "short_slice": ("copy-shape-mismatch", lambda x: placed(x[:, : N // 2])),
    "long_slice": ("copy-shape-mismatch", lambda x: x),
    "serial_fragment": ("fragment-outside-parallel", lambda x: placed(x[:1])),
    "atomic_on_slice": ("atomic-whole-buffer", row_sums),
    "read_then_load": ("pipeline-carried-dependency", lambda x: placed(x[:-1], row=1)),
    "late_index": ("pipeline-carried-dependency", lambda x: x),
    "skipped_load": ("pipeline-carried-dependency", lambda x: x - x[0]),
    "early_reload": ("pipeline-carried-dependency", lambda x: placed(x[:-1].cumsum(0), row=1)),
    "short_grid": ("grid-misses-output", lambda x: x),
    "past_the_end": ("out-of-bounds", lambda x: x.roll(-1, 1)),
    "racing_threads": ("data-race", row_sums),
    "racing_blocks": ("data-race", lambda x: placed(x.sum(0, keepdim=True))),
    "flipped_in_place": ("data-race", lambda x: x.flip(1)),
    "partial_sum": ("data-race", row_sums),
    "dropped_barrier": ("data-race", lambda x: x.flip(1)),
    "unaligned_store": ("unaligned-tma-store", lambda x: placed(x[:32, :32], column=1)),
    "scattered_operand": ("layout-conflict", lambda x: placed(x[:32, :32] @ x[:32, :32])),
}


def verdict(name, fixed):
    kernel, wrong = globals()[name](fixed), 0
    for seed in range(RUNS):
        # Small whole numbers, so that each order of summing gives the same result, in float16 too.
        x = torch.randint(-8, 9, (N, N), generator=torch.Generator().manual_seed(seed)).float()
        try:
            y = torch.zeros(N, N, device="cuda")
            kernel(x.cuda(), y)
            result = y.cpu()
        except RuntimeError as error:
            print(error, file=sys.stderr)
            return "crashes"
        wrong = max(wrong, int((result != CASES[name][1](x)).sum()))
    return f"wrong in {wrong} places" if wrong else "right"


def prove(name):
    fixed, bad = verdict(name, True), verdict(name, False)
    print(f"{name:<18} {CASES[name][0]:<28} bad: {bad:<22} fixed: {fixed}", flush=True)
    return fixed == "right" != bad


def prove_all(names):
    if unknown := set(names) - CASES.keys():
        sys.exit(f"No such case: {', '.join(sorted(unknown))}. There are: {', '.join(CASES)}.")
    if not torch.cuda.is_available():
        sys.exit("This needs a GPU.")
    if len(names) == 1:
        return prove(names[0])
    print(f"{torch.cuda.get_device_name()}, TileLang {tilelang.__version__}", flush=True)
    # A crash spoils the GPU for the rest of its process.
    failed = [name for name in names if subprocess.run([sys.executable, __file__, name]).returncode]
    print(f"{len(names) - len(failed)} of {len(names)} proved. Not proved: {', '.join(failed) or 'none'}.")
    return not failed


if __name__ == "__main__":
    sys.exit(not prove_all(sys.argv[1:] or list(CASES)))
