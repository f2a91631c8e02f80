# A model of your own, from my_models.py beside this file, blended with a built-in one.
# For data, run `nightcast demo` and copy its sales.csv here.
name: own_model
frequency: D
horizon: 14
sources:
  - path: sales.csv
    id: [shop, product]
    time: date
    target: units
models:
  mine: {type: "my_models:Weekdays", days: 21}
  lightgbm: {}
