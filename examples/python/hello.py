from helmline.sync import query

print(query("What does this repository do?").result().text)
