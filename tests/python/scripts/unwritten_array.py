import numpy as np
from numba import cuda


@cuda.jit
def increment(values):
    values[cuda.grid(1)] += 1


values = cuda.device_array(32, np.float32)  # @allocation
increment[1, 32](values)
values.copy_to_host()  # @copy
