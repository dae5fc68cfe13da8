package cli

import (
	"strings"

	"github.com/landfall-dev/landfall/internal/app/project"
)

// A synced repository may not use the user's own logins for charts, so those that it may use are given apart.
const chartLoginsVariable = "LANDFALL_CHART_LOGINS"

// chartLogins reads HOST=USER:PASSWORD, with white space between two. Its error quotes none of the text.
func chartLogins(text string) (map[string]project.Login, error) {
	logins := map[string]project.Login{}
	for i, entry := range strings.Fields(text) {
		host, login, _ := strings.Cut(entry, "=")
		username, password, _ := strings.Cut(login, ":")
		if host == "" || strings.Contains(host, "/") || password == "" {
			return nil, usageErrorf("%s: entry %d is not HOST=USER:PASSWORD", chartLoginsVariable, i+1)
		}
		logins[strings.ToLower(host)] = project.Login{Username: username, Password: password}
	}
	return logins, nil
}
