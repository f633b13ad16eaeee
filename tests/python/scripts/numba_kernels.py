import numpy as np
from numba import cuda


@cuda.jit
def skip_one(values, out):
    total = 0
    for index in range(3):
        if index == 1:
            continue
        total += values[index]
    out[0] = total


@cuda.jit
def widen(out):
    z = 0
    guard = 4.0
    for _ in range(2):
        z = z * z + (2 + 2j)
    out[0] = z.imag + guard


@cuda.jit(device=True)
def doubled(value):
    return 2 * value


@cuda.jit
def rebind(row, columns, out):
    row = row[2:]
    out[0] = doubled(columns[2, 1]) + row[0] - 2


@cuda.jit
def retype(turn, count, scale, rows, out):
    turn = turn * (1 + 2j)
    for _ in range(2):
        count = count * 0.5
    scale += 1.5
    rows = rows[1]
    out[0] = turn.imag + count + scale + rows[0]  # retyped


@cuda.jit
def outgrow_a_byte(level, out):
    twelve_bytes = cuda.float32x3(1, 2, 3)
    level = np.uint8(level)
    level = level / 2
    out[0] = twelve_bytes.y + level


@cuda.jit
def reverse(scratch, out):
    index = cuda.grid(1)
    scratch[index] = index
    cuda.cg.this_grid().sync()
    if index == 0:
        out[0] = scratch[63]


for kernel, shape, arguments in [
    (skip_one, (1, 1), [np.array([1.0, 10.0, 100.0])]),
    (widen, (1, 1), []),
    (rebind, (1, 1), [np.arange(5.0), np.asfortranarray(np.arange(6.0).reshape(3, 2))]),
    (retype, (1, 1), [3, 7, np.float32(1), np.arange(4.0).reshape(2, 2)]),
    (outgrow_a_byte, (1, 1), [9]),
    (reverse, (2, 32), [np.zeros(64)]),
]:
    result = np.zeros(1)
    kernel[shape](*arguments, result)
    print(result[0])
