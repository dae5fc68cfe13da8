package filestore

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
)

// Metadata returns the metadata of a stream's configuration, and whether the configuration is whole.
func (s Stream) Metadata() (metadata map[string]string, whole bool, err error) {
	text, err := readIfExists(filepath.Join(s.Dir, server.JetStreamMetaFile))
	sum, sumErr := readIfExists(filepath.Join(s.Dir, server.JetStreamMetaFileSum))
	if err := errors.Join(err, sumErr); err != nil {
		return nil, false, err
	}
	var config struct{ Metadata map[string]string }
	wantedSum := hex.EncodeToString(le.AppendUint64(nil, newChecksummer(s.name()).sum(text)))
	whole = string(sum) == wantedSum && json.Unmarshal(text, &config) == nil
	return config.Metadata, whole, nil
}

// dropDamagedConfig removes a configuration that the server would skip the stream for. When the stream is then
// created again, the server takes over the messages in its folder and writes a new configuration.
func (r *repair) dropDamagedConfig() error {
	if _, whole, err := r.Metadata(); err != nil || whole {
		return err
	}
	for _, name := range []string{server.JetStreamMetaFile, server.JetStreamMetaFileSum} {
		if err := os.Remove(filepath.Join(r.Dir, name)); err == nil {
			r.Files = append(r.Files, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
