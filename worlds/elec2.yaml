description: Whether New South Wales's electricity price is up or down, every half hour (Harries, 1999).
# 45,312 rows, 48 to a day, as scaled by MOA's authors. Labels come in long runs. No change is marked.
source: elec2
schedule: rows
batch_size: 1
