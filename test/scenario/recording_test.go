package scenario

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/rollout"
)

// recording is what a real cluster did while a scenario's deploy.yaml was applied. It holds no verdict.
type recording struct {
	// Manifests is the checksum of the scenario's manifests, which tells when the recording is out of date.
	Manifests string
	Namespace string
	Start     time.Time
	Length    time.Duration
	Resources []metav1.APIResource
	Writes    []write
	Changes   []change
	Logs      []containerLog
}

// write is the API server's answer to the apply of one object. Every At in a recording counts from its Start.
type write struct {
	At     time.Duration
	Target rollout.Target
}

// change is one event of a watch. The objects that were there before the apply are added at 0.
type change struct {
	At       time.Duration
	Resource string
	Type     string
	Object   json.RawMessage
}

// containerLog is the answer to a request for a log.
type containerLog struct {
	At   time.Duration
	URL  string
	Text string
}

// standIns keep the machine's name, its DNS server and its default registry out of a recording.
var standIns = map[string]string{
	`default-scheduler-[^"]+`: "default-scheduler",
	`\d+(\.\d+){3}:53\b`:      "127.0.0.1:53",
	`[\w.-]*docker\.io`:       "registry.example",
}

func (sc scenario) recordingPath() string { return filepath.Join(sc.dir, "recording.json.gz") }

func (sc scenario) checksum() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(sc.before+"\x00"+sc.deploy)))
}

func (sc scenario) howToRecord() string {
	return "as root on Linux, record it with: make record SCENARIO=" + sc.name
}

func (sc scenario) saveRecording(r *recording) error {
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	for pattern, standIn := range standIns {
		encoded = regexp.MustCompile(pattern).ReplaceAll(encoded, []byte(standIn))
	}
	var packed bytes.Buffer
	packer, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return err
	}
	_, err = packer.Write(encoded)
	if err := errors.Join(err, packer.Close()); err != nil {
		return err
	}
	return os.WriteFile(sc.recordingPath(), packed.Bytes(), 0o644)
}

func (sc scenario) loadRecording() (*recording, error) {
	var r recording
	var unpacker *gzip.Reader
	packed, err := os.ReadFile(sc.recordingPath())
	if err == nil {
		unpacker, err = gzip.NewReader(bytes.NewReader(packed))
	}
	if err == nil {
		err = json.NewDecoder(unpacker).Decode(&r)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("scenario %s has no recording (%w); %s", sc.name, err, sc.howToRecord())
	case r.Manifests != sc.checksum():
		return nil, fmt.Errorf("the manifests of scenario %s have changed since its recording; %s", sc.name, sc.howToRecord())
	}
	return &r, nil
}
