# Monthly sales of six kinds of Australian wine, one column each, from 1980 to 1995.
# Data: wine_sales.csv, in the repository of Vitor Cerqueira's blog on GitHub (vcerqueira/blog). Put it beside this file.
#
# The months are text, such as "Jan 1980". Ridge and the LSTM read all six kinds to forecast each.
name: wine
frequency: MS
horizon: 2
sources:
  - path: wine_sales.csv
    time: date
    target: [Fortified, Drywhite, Sweetwhite, Red, Rose, Sparkling]
models: [ridge, lstm, ets]
