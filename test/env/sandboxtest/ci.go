package sandboxtest

import (
	"os"
	"strings"
)

// LeaveCI removes the variables by which the program would find the summary, the API and the token of the CI job that
// runs the tests. Main calls it.
func LeaveCI() {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"GITHUB_", "GITLAB_", "CI_API_", "CI_PROJECT_", "CI_JOB_", "LANDFALL_NOTIFY_"} {
			if strings.HasPrefix(name, prefix) {
				_ = os.Unsetenv(name) // The name is valid, since it is set.
			}
		}
	}
}
