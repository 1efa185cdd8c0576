"""CPU time of the default structure model for a 20-atom cell in a batch, featurizing included.

python benchmarks/structure_speed.py DATA
"""

import sys
import time
from pathlib import Path

from hullcast.inference.estimates import estimate
from hullcast.inference.registry import STRUCTURE_MODEL, Registry
from hullcast_training.data import read_structures

rows = read_structures(Path(sys.argv[1]), "validation")
materials = [material for material in rows if len(material.crystal.numbers) == 20]
model = Registry(device="cpu")[STRUCTURE_MODEL]
times = []
for _ in range(5):
    start = time.process_time()
    estimate(model, materials).half_widths()
    times.append((time.process_time() - start) / len(materials))
print(f"{1000 * sorted(times)[2]:.2f} ms each: the median of 5 batches of {len(materials)}")
