"""The toy model, with faults that come from outside its settings."""

import os
import signal
import sys
import time

from toy import Toy, ToyConfig


class UnluckyConfig(ToyConfig):
    needs_file: str | None = None
    needs_variable: str | None = None


class Unlucky(Toy):
    Config = UnluckyConfig

    def loss(self, batch):
        fault = self.config.fault
        if self.config.needs_file and not os.path.exists(self.config.needs_file):
            sys.exit("cannot find lens.bin")
        if self.config.needs_variable:
            assert os.environ[self.config.needs_variable]
        if "TOY_BAD_NODE" in os.environ:
            raise RuntimeError("uncorrectable ECC error")
        if fault == "chatter":
            print("from Python")
            os.write(2, b"from C \xff\n")
        if fault == "crash":
            print("last words", flush=True)
            os.kill(os.getpid(), signal.SIGSEGV)
        if fault == "hang":
            time.sleep(3600)
        if fault == "hog":
            held = []
            for _ in range(80):  # At most 8 GB.
                held.append(b"x" * 10**8)
                time.sleep(0.1)
        return super().loss(batch)
