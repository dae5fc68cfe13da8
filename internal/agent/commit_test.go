package agent_test

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestAJobRecordsTheCallerAndTheirCommit(t *testing.T) {
	t.Parallel()
	const commit = "0123456789abcdef0123456789abcdef01234567"
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	account := agenttest.NewAccount(t, cluster, namespace)
	agent := agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir())
	applied := landfall(t, []string{"LANDFALL_TOKEN=" + account.Token, "GITHUB_SHA=" + commit},
		"apply", "-f", writeFile(t, "conf.yaml", agenttest.ConfigMap("conf", 1)), "--release", "shop", "-n", namespace, "--agent", agent.URL)
	history := landfall(t, nil, "history", "shop", "-o", "wide", "-n", namespace, "--kubeconfig", cluster.Kubeconfig())
	if !strings.Contains(history.Stdout, commit) || !strings.Contains(history.Stdout, namespace+":"+account.Name) {
		t.Errorf("the history lacks the commit or the caller: %+v after %+v", history, applied)
	}
}
