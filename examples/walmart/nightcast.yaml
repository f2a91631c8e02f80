# Weekly sales of 45 Walmart stores.
# Data: "Walmart Dataset" by M. Yasser H. on Kaggle (yasserh/walmart-dataset). Put Walmart.csv beside this file.
#
# The dates are day first and fall on Fridays; both are found from the data.
# Holiday_Flag has no future values, so each week takes its value from earlier years.
name: walmart
frequency: W
horizon: 11
sources:
  - path: Walmart.csv
    id: [Store]
    time: Date
    target: Weekly_Sales
    known: [Holiday_Flag]
    past: [Temperature, Fuel_Price, CPI, Unemployment]
