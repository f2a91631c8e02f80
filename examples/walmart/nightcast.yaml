# Weekly sales of 45 Walmart stores.
# Data: "Walmart Dataset" by M. Yasser H. on Kaggle (yasserh/walmart-dataset). Put Walmart.csv beside this file.
#
# The dates are day first and fall on Fridays; both are found from the data.
# Holiday_Flag has no future values here, so it counts as only observed.
name: walmart
frequency: W
horizon: 11
sources:
  - path: Walmart.csv
    id: [Store]
    time: Date
    target: Weekly_Sales
    past: [Holiday_Flag, Temperature, Fuel_Price, CPI, Unemployment]
