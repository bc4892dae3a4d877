description: Spoken digits by men, women, men and women (Hammami and Bedda, 2010; ordered by dos Reis et al., 2016).
# 8,800 rows. The voice is the hidden context, and changes after rows 2,200, 4,400 and 6,600.
source: {name: arabic-digits, test_fraction: 0}
contexts: {column: voice}
schedule: rows
batch_size: 1
