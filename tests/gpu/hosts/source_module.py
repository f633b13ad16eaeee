from pathlib import Path

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda.compiler import SourceModule
from pycuda.driver import InOut

module = SourceModule(Path("triple.cu").read_text(), no_extern_c=True)
data = np.arange(68, 100, dtype=np.int32)
module.get_function("triple")(InOut(data), block=(32, 1, 1))
print("total", data.sum())
