# A CPU head and up to five GPU workers on AWS, for Ray's cluster launcher.
# Replace ami-REPLACE and sg-REPLACE first; docs/clusters.md has every step.
cluster_name: rayens
auth_mode: token
max_workers: 5
upscaling_speed: 5.0
idle_timeout_minutes: 5  # for workers. The head runs, and costs, until `ray down`.

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false  # A stopped node's disk would still be billed.

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    max_workers: 0
    resources: {CPU: 8}
    node_config: &machine
      InstanceType: m7i.2xlarge
      ImageId: ami-REPLACE  # Ubuntu 24.04 with NVIDIA's driver
      SecurityGroupIds: [sg-REPLACE]  # The group that Ray would make opens SSH to everyone.
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 100}}
  gpu:
    min_workers: 0
    max_workers: 5
    resources: {CPU: 4, GPU: 1}  # rayens reads these to ask for GPUs while no worker is up.
    node_config:
      <<: *machine
      InstanceType: g6.xlarge

file_mounts:
  ~/rayens-source: .
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

setup_commands:
  - test -d ~/env || (sudo apt-get update -q && sudo apt-get install -qy python3-venv && python3 -m venv ~/env)
  - ~/env/bin/pip install -q --constraint ~/rayens-source/constraints.txt ~/rayens-source boto3
  - grep -q env/bin ~/.bashrc || echo 'export PATH=~/env/bin:$PATH' >> ~/.bashrc
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
