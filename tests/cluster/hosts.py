"""A scheduler and three workers on hosts of their own, and what happens when links are cut.

`test_separate_hosts.py` runs this inside new user, network and process namespaces. The hosts are
further namespaces on a bridge in there, so nothing can reach a real network or outlive this.
"""

import io
import json
import logging
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from crews import ROWS, Farthest, wait_for, workers_under, write_edges

import gasworks as gw
from gasworks.runtime import agent, process

NET = "192.0.2"
SCHEDULER, WORKERS = 2, (3, 4, 5)
hosts = {}


def sh(command, host=None):
    subprocess.run([*on(host), "sh", "-ec", command], check=True)


def on(host):
    return ["nsenter", f"--target={hosts[host]}", "--net", "--mount"] if host else []


def add_host(host):
    command = ["unshare", "--net", "--mount", "sh", "-c", "echo; exec sleep 1000"]
    holder = subprocess.Popen(command, stdout=subprocess.PIPE)
    holder.stdout.readline()
    hosts[host] = holder.pid
    sh(f"ip link add port{host} type veth peer name eth netns {holder.pid}")
    sh(f"ip link set port{host} master hub up")
    sh(f"ip link set lo up; ip address add {NET}.{host}/24 dev eth; ip link set eth up", host)


def start_dask(host, program, *args):
    command = [sys.executable, "-m", f"distributed.cli.dask_{program}", "--host", f"{NET}.{host}"]
    subprocess.Popen([*on(host), *command, "--no-dashboard", *args], stdout=sys.stderr)


def failure(call, *args, **options):
    started = time.monotonic()
    try:
        call(*args, **options)
    except gw.GasworksError as error:
        return {"error": f"{type(error).__name__}: {error}", "seconds": time.monotonic() - started}


def shuffle_for_ever(worker):
    """Enough to fill the sockets' buffers, so that no heartbeat can be sent."""
    while True:
        worker.group.gather_all(np.zeros(2_000_000))


def main(folder, silence=process.SILENCE):
    from distributed import Client

    sh(f"ip link set lo up; ip link add hub type bridge; ip address add {NET}.1/24 dev hub")
    sh("ip link set hub up")
    address = f"tcp://{NET}.{SCHEDULER}:8786"
    for host in SCHEDULER, *WORKERS:
        add_host(host)
    start_dask(SCHEDULER, "scheduler", "--port=8786")
    for host in WORKERS:
        start_dask(host, "worker", address, "--no-nanny", "--nthreads=1")
    client = Client(address, timeout=60)
    client.wait_for_workers(len(WORKERS), timeout=60)
    client.run(agent.versions)  # slow the first time
    process.SILENCE, seen = float(silence), {}
    logging.getLogger("gasworks").addHandler(logging.StreamHandler(notices := io.StringIO()))

    with gw.Session(write_edges(Path(folder, "edges.tsv")), client=client) as session:

        def labels():
            return gw.run(Farthest(), session, kernel="edge")["label"].tolist()

        def places():
            return session.execute(lambda worker: worker.group.mailbox.card.address.split(":")[1])

        seen["labels"], seen["places"] = labels(), places()

        # Frames for a wrong hardware address vanish, as on a link that is cut.
        for here, there in (3, 4), (4, 3):
            sh(f"ip neigh replace {NET}.{there} lladdr 02:00:00:00:00:99 dev eth", here)
        seen["two workers cut"] = failure(session.execute, shuffle_for_ever)
        for here, there in (3, 4), (4, 3):
            sh(f"ip neigh delete {NET}.{there} dev eth", here)

        local = Path(folder, "local")
        local.mkdir()
        path = write_edges(local / "edges.tsv", ROWS[:10])
        sh(f"mount -t tmpfs none {local}", 4)
        seen["file missing"] = failure(gw.Session, path, client=client)
        sh(f"tr 1 2 < {folder}/edges.tsv | head -n 10 > {path}", 4)
        seen["file differs"] = failure(gw.Session, path, client=client)

        places()
        sh("ip link set port5 nomaster")
        started = time.monotonic()
        seen["labels after"], seen["places after"] = labels(), places()
        seen["seconds to recover"] = time.monotonic() - started
    wait_for(lambda: not workers_under(os.getpid()))
    seen["notices"] = notices.getvalue()
    print(json.dumps(seen), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
