description: Forty objects that a robot approaches in changing light (Losing, Hammer and Wersing, 2015).
# 4,000 rows, ten to each approach, so labels come in runs. No change is marked.
source: outdoor
schedule: rows
batch_size: 1
