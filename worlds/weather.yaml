description: Whether it rains, day after day for fifty years (NOAA; Elwell and Polikar, 2011). The seasons recur.
# 18,159 rows, one a day. No change is marked.
source: weather
schedule: rows
batch_size: 1
