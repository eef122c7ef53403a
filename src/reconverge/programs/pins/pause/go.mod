module pins/pause

go 1.21
