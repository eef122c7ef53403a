module example.test/ledger

go 1.26.0
