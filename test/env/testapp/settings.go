package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// million is an error rate of 1. Rates are whole numbers, so that no rounding moves an error to another request.
const million = 1_000_000

// settings are what the environment sets at the start, and /set later.
type settings struct {
	errorRate    int
	errorStatus  int
	errorBody    string
	queueDepth   float64
	ready        bool
	drop         int
	delay        time.Duration
	crashMessage string
}

// configure changes the settings that lookup has a value for, or none of them if a value is bad.
func (a *app) configure(lookup func(name string) (string, bool)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := a.settings
	crashAfter, failAfter := time.Duration(-1), time.Duration(-1)
	err := errors.Join(
		read(lookup, "ERROR_RATE", &next.errorRate, parseRate),
		read(lookup, "ERROR_STATUS", &next.errorStatus, parseStatus),
		read(lookup, "ERROR_BODY", &next.errorBody, parseText),
		read(lookup, "QUEUE_DEPTH", &next.queueDepth, parseNumber),
		read(lookup, "READY", &next.ready, strconv.ParseBool),
		read(lookup, "DROP", &next.drop, strconv.Atoi),
		read(lookup, "DELAY", &next.delay, parseDuration),
		read(lookup, "CRASH_MESSAGE", &next.crashMessage, parseText),
		read(lookup, "CRASH_AFTER", &crashAfter, parseDuration),
		read(lookup, "FAIL_AFTER", &failAfter, parseDuration))
	if err != nil {
		return err
	}
	if next.errorRate != a.errorRate {
		a.errorDebt = 0
	}
	a.settings = next
	if crashAfter >= 0 {
		time.AfterFunc(crashAfter, func() { a.crash <- next.crashMessage })
	}
	if failAfter == 0 {
		a.errorRate = million
	} else if failAfter > 0 {
		time.AfterFunc(failAfter, a.startFailing)
	}
	return nil
}

func (a *app) startFailing() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.errorRate = million
}

func read[T any](lookup func(string) (string, bool), name string, target *T, parse func(string) (T, error)) (err error) {
	text, found := lookup(name)
	if !found {
		return nil
	}
	*target, err = parse(text)
	if err != nil {
		return fmt.Errorf("%s=%q: %w", name, text, err)
	}
	return nil
}

func parseText(text string) (string, error) { return text, nil }

func parseNumber(text string) (float64, error) { return strconv.ParseFloat(text, 64) }

func parseRate(text string) (int, error) {
	rate, err := parseNumber(text)
	if err != nil || math.IsNaN(rate) || rate < 0 || rate > 1 {
		return 0, errors.New("want a number from 0 to 1")
	}
	return int(math.Round(rate * million)), nil
}

func parseStatus(text string) (int, error) {
	status, err := strconv.Atoi(text)
	if err != nil || status < 200 || status > 599 {
		return 0, errors.New("want a status from 200 to 599")
	}
	return status, nil
}

// parseDuration takes a bare number for seconds.
func parseDuration(text string) (time.Duration, error) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errors.New("want seconds, or a duration such as 500ms")
	}
	return duration, nil
}
