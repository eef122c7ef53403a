module exiting

go 1.26
