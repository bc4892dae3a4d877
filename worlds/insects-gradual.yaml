description: Six kinds of flying insect at an optical sensor, as the air cools (Souza et al., 2020).
# 24,150 rows. The authors name row 14,028, but the temperature drifts on both sides of it, so an
# alarm elsewhere is not false, and no switch is scored.
source: insects-gradual
schedule: rows
batch_size: 1
