"""A pool of real HTCondor daemons on loopback, for tests and benchmarks.

`HTCONDOR_BIN` names one folder with the daemons and the tools. Run as root, the daemons run as
`nobody`. The pool believes any name that a local client claims, which is how one account submits
as several users, so run it only where every login is trusted.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.serving import ROOT, clean_environment, free_port, wait_until

DOMAIN = "test"
QUICK = """
NEGOTIATOR_INTERVAL = 5
NEGOTIATOR_CYCLE_DELAY = 5
NEGOTIATOR_UPDATE_AFTER_CYCLE = true
SCHEDD_INTERVAL = 5
UPDATE_INTERVAL = 10
DAGMAN_USER_LOG_SCAN_INTERVAL = 1
"""
_SHARED = """
BIN = {programs}
SBIN = $(BIN)
LIBEXEC = $(BIN)
LOG = $(LOCAL_DIR)/log
SPOOL = $(LOCAL_DIR)/spool
EXECUTE = $(LOCAL_DIR)/execute
LOCK = $(LOG)
RUN = $(LOG)
LOCAL_CONFIG_FILE =
LOCAL_CONFIG_DIR =
CONDOR_HOST = 127.0.0.1
COLLECTOR_HOST = 127.0.0.1:{port}
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
NO_DNS = true
DEFAULT_DOMAIN_NAME = {domain}
UID_DOMAIN = {domain}
TRUST_UID_DOMAIN = true
FILESYSTEM_DOMAIN = {domain}
CONDOR_DEVELOPERS = NONE
CONDOR_DEVELOPERS_COLLECTOR = NONE
MAIL = /bin/true
USE_SHARED_PORT = false
PROCD_ADDRESS = $(LOCK)/procd_pipe
JAVA =
DOCKER =
SINGULARITY =
SEC_USE_FAMILY_SESSION = false
SEC_DEFAULT_AUTHENTICATION_METHODS = CLAIMTOBE
SEC_DEFAULT_AUTHENTICATION = PREFERRED
SEC_CLIENT_AUTHENTICATION_METHODS = CLAIMTOBE
SEC_READ_AUTHENTICATION_METHODS = CLAIMTOBE
SEC_DEFAULT_ENCRYPTION = OPTIONAL
SEC_DEFAULT_INTEGRITY = OPTIONAL
ALLOW_READ = *
ALLOW_WRITE = *
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
ALLOW_ADMINISTRATOR = *
QUEUE_SUPER_USERS = {account}
QUEUE_ALL_USERS_TRUSTED = true
RUNBENCHMARKS = false
STARTD_DETECT_GPUS = false
STARTER_LIST = STARTER
ENABLE_URL_TRANSFERS = false
BASE_CGROUP =
MOUNT_UNDER_SCRATCH =
DAGMAN_USE_STRICT = 0
"""
_SLEEP_JOB = "executable = /bin/sleep\nshould_transfer_files = no\nrequest_memory = 128\n"
_FOLDERS = ("log", "spool", "execute")


def programs_folder():
    named = os.environ.get("HTCONDOR_BIN")
    return Path(named).resolve() if named else None


class RealPool:
    """`with RealPool(machines={"big": "NUM_CPUS = 8"}) as pool:` waits for every daemon's ad.

    `config` goes to every host, and each machine and schedd has its own lines on top. A host
    called `big` is `big.test` to the pool. The collector and negotiator are on the host `cm`.
    """

    def __init__(self, config=QUICK, machines=None, schedds=None):
        self._programs = programs_folder()
        self._config = config
        self.machines = machines if machines is not None else {"node": "NUM_CPUS = 4"}
        self.schedds = schedds if schedds is not None else {"ap": ""}
        self._account = "nobody" if os.geteuid() == 0 else None
        self._masters = {}
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        # Not under pytest's own temporary folder, which only its owner may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="caraway-pool-"))
        self.work = self.folder / "work"
        self.work.mkdir()
        self._hand_over(self.folder, self.work)
        try:
            self.start_host("cm", "COLLECTOR, NEGOTIATOR")
            wait_until(lambda: self._log("cm", "Collector").exists(), "the collector")
            for name, own in self.schedds.items():
                self.start_host(name, "SCHEDD", f"SCHEDD_NAME = {name}.{DOMAIN}\n{own}")
            for name, own in self.machines.items():
                self.start_host(name, "STARTD", f"MEMORY = 16384\n{own}")
            wait_until(self._has_every_ad, "every daemon's ad", 180)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for master in self._masters.values():
            master.send_signal(signal.SIGQUIT)
        for master in self._masters.values():
            try:
                master.wait(30)
            except subprocess.TimeoutExpired:
                os.killpg(master.pid, signal.SIGKILL)
                master.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start_host(self, host, daemons, config=""):
        local = self.folder / host
        for name in _FOLDERS:
            (local / name).mkdir(parents=True, exist_ok=True)
        self._hand_over(local, *(local / name for name in _FOLDERS))
        shared = _SHARED.format(
            programs=self._programs, port=self.port, domain=DOMAIN, account=self._account_name
        )
        own = f"LOCAL_DIR = {local}\nNETWORK_HOSTNAME = {host}.{DOMAIN}\n"
        text = f"{shared}{own}DAEMON_LIST = MASTER, {daemons}\n{self._config}\n{config}\n"
        self.config_file(host).write_text(text)
        self.config_file(host).chmod(0o644)
        self._masters[host] = self._start("condor_master", "-f", host=host)

    def stop_host(self, host):
        """A fast shutdown: its daemons withdraw their ads."""
        master = self._masters.pop(host)
        master.send_signal(signal.SIGQUIT)
        master.wait(60)

    def signal_daemon(self, host, daemon, number):
        """SIGSTOP hangs `daemon`, such as "negotiator", and SIGCONT lets it go on."""
        master = self._masters[host].pid
        for child in Path(f"/proc/{master}/task/{master}/children").read_text().split():
            if f"condor_{daemon}".startswith(Path(f"/proc/{child}/comm").read_text().strip()):
                return os.kill(int(child), number)
        raise LookupError(f"no {daemon} runs on {host}")

    def reconfigure(self, host, lines):
        with self.config_file(host).open("a") as file:
            file.write(f"{lines}\n")
        self._masters[host].send_signal(signal.SIGHUP)

    def config_file(self, host):
        return self.folder / host / "condor_config"

    def environment(self, host=None, user=None):
        """For a client of this pool, such as Caraway. It submits to the schedd on `host`."""
        variables = {"CONDOR_CONFIG": str(self.config_file(host or next(iter(self.schedds), "cm")))}
        variables["_CONDOR_SEC_CLAIMTOBE_USER"] = user or self._account_name
        return variables | {"PATH": f"{self._programs}{os.pathsep}{os.environ['PATH']}"}

    def run(self, tool, *arguments, host=None, user=None):
        """What one of HTCondor's tools prints, run in the folder `work`."""
        process = self._start(tool, *arguments, host=host, user=user, output=subprocess.PIPE)
        printed = process.communicate(timeout=120)[0]
        assert process.returncode == 0, printed
        return printed

    def ads(self, tool, *arguments, host=None):
        return json.loads(self.run(tool, *arguments, "-json", host=host) or "[]")

    def write(self, name, text):
        """A file in `work`, where jobs and DAGs start. It can be run as a script."""
        path = self.work / name
        path.write_text(text)
        path.chmod(0o755)
        return path

    def submit(self, description, user="alice", host=None):
        """The cluster id of a submit file's text. The executable is `sleep` unless it says so."""
        return self._submit("job", sleep_job(description), user, host)

    def submit_dag(self, name, user="alice", host=None, **options):
        """The DAGMan job's cluster id, for a file in `work`; `options` such as `MaxIdle=3`."""
        return self._submit("dag", json.dumps([name, options]), user, host)

    def _submit(self, what, text, user, host):
        # The bindings keep one config and one identity for the life of a process.
        done = subprocess.run(
            [sys.executable, ROOT / "tests" / "real" / "submit.py", what],
            input=text,
            cwd=self.work,
            env=clean_environment(**self.environment(host, user)),
            umask=0,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return int(done.stdout.split()[-1])

    @property
    def _account_name(self):
        return self._account or self.folder.owner()

    def _start(self, program, *arguments, host=None, user=None, output=subprocess.DEVNULL):
        return subprocess.Popen(
            [self._programs / program, *map(str, arguments)],
            cwd=self.work,
            env=self.environment(host, user),
            user=self._account,
            group="nogroup" if self._account else None,
            extra_groups=[] if self._account else None,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def _hand_over(self, *paths):
        for path in paths if self._account else ():
            shutil.chown(path, self._account)

    def _log(self, host, daemon):
        return self.folder / host / "log" / f"{daemon}Log"

    def _has_every_ad(self):
        with contextlib.suppress(AssertionError):
            lines = self.run("condor_status", "-any", "-af", "MyType", "Machine").splitlines()
            wanted = [f"Machine {name}.{DOMAIN}" for name in self.machines]
            wanted += [f"Scheduler {name}.{DOMAIN}" for name in self.schedds]
            return {*wanted, f"Negotiator cm.{DOMAIN}"} <= set(lines)


def sleep_job(description):
    return f"{_SLEEP_JOB}{description}\n"
