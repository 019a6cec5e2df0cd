# SPDX-License-Identifier: GPL-2.0
"""A made-up /proc that gives the NVML double's processes jobs, users and ranks.

    host = jobs.Host(tmp_path)
    host.run(double, [0, 1], jobs.slurm(4711), user="alice")    # a process and rank for each GPU
    host.run(double, [2], host.pod("team", "worker-0"), user="bob")
    host.run(double, [3], jobs.LOGIN, user="carol")             # in no job
    show("--source", "nvml", env={**double.env, **host.env})
    host.end(double, [0, 1])

It lies in FOLDER/host, which .env names as [services] host_root. For a configuration of your own,
add .setting to it.
"""
import os
import shutil
import uuid

LOGIN = "0::/user.slice/user-1000.slice/session-3.scope\n"
SLURM_SCOPE = "/system.slice/slurmstepd.scope"
PROCESS_BYTES = 8 << 30
HOST_NAMESPACES = {"pid": 4026531836, "cgroup": 4026531835, "user": 4026531837}


def slurm(job, step=0):
    """The cgroup of a task. @job is a number or a SLUID."""
    name = job if isinstance(job, str) else f"job_{job}"
    return f"0::{SLURM_SCOPE}/{name}/step_{step}/user/task_0\n"


class Host:
    def __init__(self, folder):
        self.root = folder / "host"
        self.setting = f"[services]\nhost_root = {self.root}\n"
        self.config = folder / "jobs.conf"
        self.config.write_text(self.setting)
        self.env = {"NVLFABRIC_CONFIG": str(self.config)}
        self.uids = {"root": 0}
        self.next_pid = 5000000  # above every real one
        self.put("proc/uptime", "86400.12 1000.00\n")
        self.start("0::/\n", "root", pid=2, name="kthreadd")
        for kind, number in HOST_NAMESPACES.items():
            self.enter_namespace(kind, number)

    def put(self, path, text):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        new = path.with_name(".new")
        new.write_bytes(os.fsencode(text))
        new.replace(path)

    def enter_namespace(self, kind, number=4026532500):
        """The program that reads this host is in that namespace."""
        link = self.root / "proc/self/ns" / kind
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(f"{kind}:[{number}]")

    def uid(self, user):
        """A number stands for a user with no name."""
        if isinstance(user, int):
            return user
        self.uids.setdefault(user, 1000 + len(self.uids))
        self.put("etc/passwd", "".join(f"{name}:x:{uid}:100::/:/bin/sh\n"
                                       for name, uid in self.uids.items()))
        return self.uids[user]

    def pod(self, namespace, name):
        """Give the pod a log folder, and return its cgroup."""
        uid = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{namespace}/{name}"))
        (self.root / f"var/log/pods/{namespace}_{name}_{uid}").mkdir(parents=True, exist_ok=True)
        return ("0::/kubepods.slice/kubepods-burstable.slice/"
                f"kubepods-burstable-pod{uid.replace('-', '_')}.slice/cri-containerd-0a1b.scope\n")

    def start(self, cgroup, user="alice", environ=None, pid=None, name="python", title=None,
              start_ticks=100):
        """Add a process to /proc alone, and return its PID."""
        if pid is None:
            pid = self.next_pid = self.next_pid + 1
        uid = self.uid(user)
        self.put(f"proc/{pid}/cgroup", cgroup)
        self.put(f"proc/{pid}/status",
                 f"Name:\t{name}\nPid:\t{pid}\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n")
        self.put(f"proc/{pid}/environ", "".join(f"{key}={value}\0"
                                                for key, value in (environ or {}).items()))
        self.put(f"proc/{pid}/cmdline", f"{title or name}\0")
        self.put(f"proc/{pid}/stat", f"{pid} ({name}) S 1 {pid} {pid} 0 -1 0 0 0 0 0 0 0 0 0 "
                                     f"20 0 1 0 {start_ticks} 0\n")
        return pid

    def run(self, double, gpus, cgroup, user="alice", first_rank=0, name="python"):
        """Start a process on each of these GPUs, and return the PIDs."""
        pids = [self.start(cgroup, user, {"RANK": rank}, name=name)
                for rank in range(first_rank, first_rank + len(gpus))]
        with double.edit():
            for gpu, pid in zip(gpus, pids):
                put_on_gpu(double.gpus[gpu], pid, name)
        return pids

    def end(self, double, gpus):
        """End every process of these GPUs."""
        with double.edit():
            for gpu in (double.gpus[index] for index in gpus):
                for pid, _, used in gpu.processes:
                    shutil.rmtree(self.root / f"proc/{pid}", ignore_errors=True)
                    gpu.memory_used -= used
                gpu.processes = []


def put_on_gpu(gpu, pid, name="python"):
    gpu.processes.append((pid, name, PROCESS_BYTES))
    gpu.memory_used += PROCESS_BYTES
