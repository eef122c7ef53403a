module mutator

go 1.22
