# Daily sales of 1,115 Rossmann stores.
# Data: the "Rossmann Store Sales" competition on Kaggle. Put train.csv and test.csv,
# compressed with gzip, and store.csv beside this file.
#
# test.csv has the plans of only 856 stores. The others keep their usual week, and
# the series_status view says what was filled.
name: rossmann
frequency: D
horizon: 48
sources:
  - path: train.csv.gz
    id: [Store]
    time: Date
    target: Sales
    known: [Open, Promo, StateHoliday, SchoolHoliday]
    past: [Customers]
  - path: test.csv.gz
    id: [Store]
    time: Date
    known: [Open, Promo, StateHoliday, SchoolHoliday]
  - path: store.csv
    id: [Store]
    static: [StoreType, Assortment, CompetitionDistance]
