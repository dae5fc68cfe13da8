package rollout_test

import (
	"testing"

	"github.com/landfall-dev/landfall/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }
