"""reference.py OUT: runs a model in Transformers, and saves its outputs as raw f32.

Standard input has JSON: `folder`, `dtype`, and `windows` of token ids. With `firstScored`, the outputs are the logits
from that position to the last but one. Without it, they are each window's mean hidden state.
"""

import json
import sys

import torch
from transformers import AutoModel, AutoModelForCausalLM

job = json.load(sys.stdin)
predicts = "firstScored" in job
kind = AutoModelForCausalLM if predicts else AutoModel
model = kind.from_pretrained(job["folder"], dtype=getattr(torch, job["dtype"])).eval()
with torch.no_grad(), open(sys.argv[1], "wb") as file:
    for ids in job["windows"]:
        result = model(torch.tensor([ids]))
        values = result.logits[0, job["firstScored"] : -1] if predicts else result.last_hidden_state[0].mean(0)
        file.write(values.float().numpy().tobytes())
