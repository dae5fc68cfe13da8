module github.com/landfall-dev/landfall

go 1.26.0
