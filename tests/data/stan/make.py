"""Sample the files in this folder again. Needs CmdStan; they were made with version 2.39.

make -C "$CMDSTAN" /some/folder/model  # after copying model.stan there
python make.py /some/folder/model
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
RUNS = [
    (
        "warmup",
        "sample num_chains=4 num_warmup=100 num_samples=250 save_warmup=true "
        "output file=output.csv save_cmdstan_config=true sig_figs=4",
    ),
    (
        "thinned",
        "sample num_chains=2 num_warmup=100 num_samples=100 save_warmup=true thin=3 "
        "algorithm=hmc engine=nuts max_depth=2 output file=output.csv sig_figs=4",
    ),
    ("other", "variational output_samples=5 output file=variational.csv sig_figs=4"),
    ("other", "optimize output file=optimize.csv sig_figs=4"),
]

for folder, arguments in RUNS:
    with tempfile.TemporaryDirectory() as scratch:  # Stan records paths, so all are relative
        model = shutil.copy(sys.argv[1], scratch)
        subprocess.run([model, *arguments.split(), "random", "seed=1"], cwd=scratch, check=True)
        Path(model).unlink()
        (HERE / folder).mkdir(exist_ok=True)
        for file in Path(scratch).iterdir():
            shutil.copy(file, HERE / folder)
