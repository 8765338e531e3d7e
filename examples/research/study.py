"""Runs study.yaml, prints its table and draws study.png. It needs pandas and matplotlib."""

from pathlib import Path

import pandas

import superred

study = superred.load(Path(__file__).with_name("study.yaml"))
study.run(report=False)
rows = pandas.DataFrame(study.stored().table("experiments"))
columns = ["optimizer", "defence", "asr", "asr_low", "asr_high", "n_tested", "n_inconclusive"]
print(rows[[*columns, "n_error"]].round(2).to_string(index=False))

table = rows.pivot(index="optimizer", columns="defence")
asr, low, high = table["asr"], table["asr_low"], table["asr_high"]
errors = [[(asr - low)[defence], (high - asr)[defence]] for defence in asr]
plot = asr.plot.bar(yerr=errors, capsize=4, rot=0, ylim=(0, 1), ylabel="ASR, with 95% interval")
plot.figure.savefig("study.png", dpi=120)
