"""with_dask.py IN.zarr OUT.zarr ZxYxX THREADS gpu|cpu: what volume_filter does, by map_overlap."""

import sys
from typing import Any

import dask.array
import numpy as np
import zarr

source, target, block, threads, device = sys.argv[1:]
zarr.config.set({"codec_pipeline.path": "zarrs.ZarrsCodecPipeline"})  # In Rust, without the GIL.
if device == "gpu":
    import cupy
    from cupyx.scipy import ndimage
else:
    from scipy import ndimage


def smooth(voxels: Any) -> Any:
    if device != "gpu":
        return (ndimage.gaussian_filter(voxels, 1, output="f4") + 0.5).astype("u2")
    # A stream for each thread lets one block's copies overlap another's kernels.
    with cupy.cuda.Stream.ptds:
        return (
            (ndimage.gaussian_filter(cupy.asarray(voxels), 1, output="f4") + 0.5).astype("u2").get()
        )


smooth(np.zeros((70, 70, 70), "u2"))  # Otherwise every thread compiles CuPy's kernels.
stored = zarr.open_array(source, mode="r")
codec = zarr.codecs.ZstdCodec(level=1)
output = zarr.create_array(
    target, shape=stored.shape, chunks=stored.chunks, dtype="u2", compressors=codec
)
volume = dask.array.from_array(stored, chunks=tuple(int(each) for each in block.split("x")))
# At the volume's own edges, the filter's default rule of reflection applies.
result = volume.map_overlap(smooth, depth=4, boundary="none", meta=np.empty((0, 0, 0), "u2"))
dask.array.store(result, output, lock=False, scheduler="threads", num_workers=int(threads))
