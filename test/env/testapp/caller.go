package main

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// caller stands in for users who come through a Service.
type caller struct{ sent, failed atomic.Int64 }

// call sends requests at a steady rate, whatever becomes of them. Each has a connection of its own, so that a Service
// spreads them evenly and none is repeated.
func (c *caller) call(url string, perSecond int) {
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	for range time.Tick(time.Second / time.Duration(perSecond)) {
		go func() {
			defer c.sent.Add(1)
			response, err := client.Get(url)
			if err != nil {
				c.failed.Add(1)
				return
			}
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
			if response.StatusCode != http.StatusOK {
				c.failed.Add(1)
			}
		}()
	}
}

func (c *caller) serveCalls(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintln(w, c.sent.Load(), c.failed.Load())
}
