# DistributedDataParallel on three pods. In the sandbox: muster sandbox up --with torch
# To resume after a lost pod, mount a claim that all pods share, and set CHECKPOINT to a file on it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: torch-code
data:
  train.py: |
    import hashlib, os, time
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank, world = dist.get_rank(), dist.get_world_size()
    checkpoint = os.environ.get("CHECKPOINT")

    torch.manual_seed(0)
    inputs = torch.randn(600, 8)
    targets = inputs.sin().sum(1, keepdim=True)
    model = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.5)
    first = 0
    if checkpoint and os.path.exists(checkpoint):
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        first = saved["step"]
    parallel = torch.nn.parallel.DistributedDataParallel(model)
    print(f"rank {rank} of {world} starts at step {first}", flush=True)

    for step in range(first + 1, 61):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(parallel(inputs[rank::world]), targets[rank::world]).backward()
        optimizer.step()
        if checkpoint and rank == 0 and step % 10 == 0:
            torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, checkpoint + ".new")
            os.replace(checkpoint + ".new", checkpoint)
            print(f"saved step {step}", flush=True)
        time.sleep(float(os.environ.get("PAUSE", 0)))

    loss = torch.nn.functional.mse_loss(model(inputs), targets).item()
    weights = hashlib.sha256(b"".join(p.detach().numpy().tobytes() for p in model.parameters())).hexdigest()
    print(f"rank {rank} ends with loss {loss:.5f} and weights {weights[:16]}")
    dist.destroy_process_group()
---
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: torch
spec:
  runtime: torch
  size: 3
  containers:
    - image: localhost/muster/torch:dev
      command: python /code/train.py # torchrun /code/train.py works too
      volumes:
        code: { configMapName: torch-code, path: /code }
