package project

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/utils/lru"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
)

func (l *loading) chart(ctx context.Context) (helm.Renderer, error) {
	ctx = chartfiles.With(ctx, chartfiles.Settings{Beside: l.place.path, Logins: l.Logins})
	in := l.in
	reference, isLocal := l.place.chart(in)
	source := chart.Source{Repo: in.Repo, Version: in.Version, PlainHTTP: in.PlainHTTP}
	values := chart.Values{
		Files: l.place.paths(in.Values), Stdin: l.Stdin,
		Set: in.Set, SetString: in.SetString, SetJSON: in.SetJSON, SetFile: in.SetFile, SetLiteral: in.SetLiteral,
	}
	var loaded *chart.Chart
	var err error
	if key, isShared := l.chartKey(reference, isLocal); isShared {
		loaded, err = loadShared(ctx, key, reference, source)
		if err == nil {
			loaded, err = loaded.WithValues(ctx, values)
		}
	} else {
		loaded, err = chart.Load(ctx, reference, chart.Options{Source: source, Values: values})
	}
	switch {
	case err != nil:
		return nil, err
	case l.place.IsConfined():
		return l.Charts.Confine(in.Root, loaded)
	}
	return loaded, nil
}

// chartKey is the same for loads that would find the same chart with the same rights. It has the Root, so that neither
// another sync nor a later commit gets what this one has downloaded.
func (l *loading) chartKey(reference string, isLocal bool) (key string, isShared bool) {
	if l.fromFlags {
		return "", false // There is one release, and its chart may be a pipe.
	}
	// The digest has a scope of its own, so that the files do not count twice towards the limits.
	place, err := l.in.open()
	if err != nil {
		return "", false
	}
	defer place.Close()
	d := digester{place: place, hash: sha256.New()}
	err = json.NewEncoder(d.hash).Encode([]any{l.in.Root, l.in.Dir, reference, l.in.Repo, l.in.Version, l.in.PlainHTTP, l.Logins})
	if isLocal {
		err = errors.Join(err, d.addChart(reference))
	}
	return string(d.hash.Sum(nil)), err == nil
}

// Many releases of one file often have the same chart. It is kept only briefly, since it can be large, and since a range
// of versions may come to mean another.
const (
	mostSharedCharts = 8
	sharedFor        = time.Minute
)

var (
	sharedCharts  = lru.New(mostSharedCharts)
	loadingCharts singleflight.Group
	// errGaveUp tells those who wait that the one who was loading has left, so that one of them must.
	errGaveUp = errors.New("the load was given up")
)

// loadShared returns a chart without values. Those who wait for a load share its failure too, but a failure is not kept.
func loadShared(ctx context.Context, key, reference string, source chart.Source) (*chart.Chart, error) {
	for {
		results := loadingCharts.DoChan(key, func() (any, error) {
			if known, found := sharedCharts.Get(key); found {
				return known, nil
			}
			loaded, err := chart.Load(ctx, reference, chart.Options{Source: source})
			if ctx.Err() != nil {
				return nil, errGaveUp
			}
			if err == nil {
				sharedCharts.Add(key, loaded)
				time.AfterFunc(sharedFor, func() { sharedCharts.Remove(key) })
			}
			return loaded, err
		})
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case result := <-results:
			if !errors.Is(result.Err, errGaveUp) {
				loaded, _ := result.Val.(*chart.Chart)
				return loaded, result.Err
			}
		}
	}
}
