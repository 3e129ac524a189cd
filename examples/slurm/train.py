"""Fits a line, of which each process sees only its own samples. torchrun.sh runs it."""
import socket

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
torch.manual_seed(dist.get_rank())
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
for _ in range(100):
    x = torch.randn(32, 1)
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(x), 3 * x + 1).backward()
    optimizer.step()

slope, offset = (each.item() for each in model.parameters())
print(f"rank {dist.get_rank()} of {dist.get_world_size()} on {socket.gethostname()}: y = {slope:.3f} x + {offset:.3f}")
if dist.get_rank() == 0:
    torch.save(model.module.state_dict(), "model.pt")
dist.barrier()
dist.destroy_process_group()
