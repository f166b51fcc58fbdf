# Set-up appends this file to torchvision/extension.py.
#
# The torchvision wheel's C++ operators need CUDA's libraries, so they do not load beside a PyTorch
# for the CPU. Its networks and transforms need none of them, but its import fails unless these two
# are declared.
import torch

for _operator in ("nms", "qnms"):
    if not hasattr(torch.ops.torchvision, _operator):
        torch.library.define(
            f"torchvision::{_operator}",
            "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
        )
