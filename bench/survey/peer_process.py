"""A forecast as a whole process of a peer. Its arguments: the model, the input, the output and the steps."""

import os
import sys
from pathlib import Path

import numpy as np


def main(model: str, source: str, target: str, steps: str) -> None:
    inputs = np.load(source)
    if model.endswith(".onnx"):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        outputs = onnxruntime.InferenceSession(model, options).run(None, {"frames": inputs})[0]
    else:
        import tbl_transformer
        import torch

        forecast = tbl_transformer.Forecast(tbl_transformer.load_mapped(Path(model)), int(steps), True)
        with torch.inference_mode():
            outputs = forecast(torch.from_numpy(inputs)).numpy()
    np.save(target, outputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
