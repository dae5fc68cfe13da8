package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/landfall-dev/landfall/internal/app/events/journal/filestore"
)

const quarantineDir = "damaged"

func (e *embedded) streamsDir() string {
	return filepath.Join(e.dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams")
}

// repair checks every stream's files, and logs the damage that it finds. The server must be stopped.
func (e *embedded) repair() error {
	names := e.marks.streams()
	folders, _ := os.ReadDir(e.streamsDir()) // a new state folder has none
	for _, folder := range folders {
		if folder.IsDir() && strings.HasPrefix(folder.Name(), streamPrefix) {
			names = append(names, folder.Name())
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		files := filestore.Stream{
			Dir: filepath.Join(e.streamsDir(), name), Last: e.marks.get(name).Last, Quarantine: filepath.Join(e.dir, quarantineDir),
		}
		// The files of another format may only look damaged. Opening such a stream is refused.
		if metadata, whole, _ := files.Metadata(); whole && metadata[formatKey] != strconv.Itoa(format) {
			continue
		}
		damage, err := files.Repair()
		if err != nil {
			return fmt.Errorf("check the stream %s: %w", name, err)
		}
		e.report(name, damage)
	}
	return nil
}

func (e *embedded) report(stream string, damage filestore.Damage) {
	what := fmt.Sprintf("state folder %s: the stream %s was damaged", e.dir, stream)
	if len(damage.Files) > 0 {
		what += " (" + strings.Join(damage.Files, ", ") + ")"
	}
	if damage.Lost > 0 {
		e.log.Error(fmt.Sprintf("%s and has lost %d of its records of %s; all others are kept", what, damage.Lost, contentsOf(stream)),
			"stream", stream, "lost", damage.Lost)
	} else if len(damage.Files) > 0 {
		e.log.Warn(what+" and is repaired, with nothing lost", "stream", stream)
	}
}

func contentsOf(stream string) string {
	switch {
	case strings.HasSuffix(stream, "_DEAD"):
		return "dead letters"
	case strings.HasSuffix(stream, "_LOG"):
		return "events and last states"
	}
	return "jobs"
}
