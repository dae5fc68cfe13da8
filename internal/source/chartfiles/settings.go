package chartfiles

import "context"

// Login is a user of a registry or of a chart repository.
type Login struct{ Username, Password string }

// Settings are what landfall.yaml adds to the loading of a chart. They travel in the context, so that the public
// options need no place for them.
type Settings struct {
	// Beside turns the path of a --set-file into one that can be opened. It may be nil.
	Beside func(path string) string
	// Logins are by host, with its port if the address has one. In a confined scope, no other credentials are used.
	Logins map[string]Login
}

type contextKey struct{}

// With returns a context in which charts are loaded with the settings.
func With(ctx context.Context, settings Settings) context.Context {
	return context.WithValue(ctx, contextKey{}, settings)
}

// From returns the context's settings, or else the zero ones.
func From(ctx context.Context) Settings {
	settings, _ := ctx.Value(contextKey{}).(Settings)
	return settings
}
