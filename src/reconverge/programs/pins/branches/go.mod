module pins/branches

go 1.22
