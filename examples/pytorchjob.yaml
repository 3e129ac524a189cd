# A PyTorchJob that fits a line on three pods, with no Kubeflow. In the sandbox: muster sandbox up --with torch
apiVersion: v1
kind: ConfigMap
metadata:
  name: line-code
data:
  fit.py: |
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank, world = dist.get_rank(), dist.get_world_size()
    x = torch.linspace(-1, 1, 300)[rank::world, None]
    line = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
    optimizer = torch.optim.SGD(line.parameters(), lr=0.4)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(line(x), 3 * x + 2).backward()
        optimizer.step()
    print(f"rank {rank} of {world}: y = {line.module.weight.item():.2f}x + {line.module.bias.item():.2f}")
    dist.destroy_process_group()
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: line
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: &pod
        spec:
          containers:
            - name: pytorch
              image: localhost/muster/torch:dev
              command: [python, /code/fit.py]
              volumeMounts: [{ name: code, mountPath: /code }]
          volumes: [{ name: code, configMap: { name: line-code } }]
    Worker:
      replicas: 2
      template: *pod
