package wire

import (
	"context"
	"io"
	"slices"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type getKeyRequest struct {
	Key Text `json:"key" jsonschema:"any text of up to 1024 bytes"`
	Source
	Range
}

type getKeyReply struct {
	*Version
	Key Text `json:"key"`
	Content
}

func (s *Service) getKey(ctx context.Context, r getKeyRequest) (getKeyReply, error) {
	return look(ctx, s, "kv_get", r.Source, func(at *repo.Snapshot) (reply getKeyReply, err error) {
		value, err := at.Value(string(r.Key))
		if err != nil {
			return reply, err
		}
		page, err := r.page(ctx, value)
		return getKeyReply{Version: VersionOf(at.Revision()), Key: r.Key, Content: page}, err
	}, r.Key)
}

// OpenValue is kv_get as a stream.
func (s *Service) OpenValue(ctx context.Context, from Source, key Text) (Stream, error) {
	return look(ctx, s, "kv_get", from, func(at *repo.Snapshot) (stream Stream, err error) {
		if stream.SectionReader, err = at.Value(string(key)); err != nil {
			return stream, err
		}
		keys, err := at.Keys(string(key))
		if i := slices.IndexFunc(keys, func(k repo.Key) bool { return k.Name == string(key) }); i >= 0 {
			stream.ID = keys[i].Value.ID
		}
		return stream, err
	}, key)
}

type listKeysRequest struct {
	Prefix Text `json:"prefix,omitempty" jsonschema:"list only the keys that start with this"`
	Source
	Paging
}

type keyEntry struct {
	Key  Text       `json:"key"`
	Size int64      `json:"size"`
	ID   objects.ID `json:"id"`
}

type listKeysReply struct {
	*Version
	Total int `json:"total"`
	Page
	Keys []keyEntry `json:"keys"`
}

func (s *Service) listKeys(ctx context.Context, r listKeysRequest) (listKeysReply, error) {
	return look(ctx, s, "kv_list", r.Source, func(at *repo.Snapshot) (listKeysReply, error) {
		if err := r.check(); err != nil {
			return listKeysReply{}, err
		}
		keys, err := at.Keys(string(r.Prefix))
		return fit(ctx, r.Paging, func(p Paging) listKeysReply {
			return listKeysReply{
				Version: VersionOf(at.Revision()),
				Total:   len(keys),
				Page:    p.of(len(keys)),
				Keys: List(pageOf(p, keys), func(k repo.Key) keyEntry {
					return keyEntry{Key: Text(k.Name), Size: k.Value.Size, ID: k.Value.ID}
				}),
			}
		}), err
	}, r.Prefix)
}

type keyRequest struct {
	Key Text `json:"key" jsonschema:"any text of up to 1024 bytes"`
	Target
}

type setKeyRequest struct {
	keyRequest
	Content  *string `json:"content" jsonschema:"the value"`
	Encoding string  `json:"encoding,omitempty" jsonschema:"utf8, the default, or base64"`
}

func (s *Service) setKey(ctx context.Context, r setKeyRequest) (Changed, error) {
	value, err := decodeContent("content", r.Content, r.Encoding)
	return s.writeValue(ctx, r.Target, r.Key, value, err)
}

// WriteValue is kv_set from a stream.
func (s *Service) WriteValue(ctx context.Context, to Target, key Text, value io.Reader) (Changed, error) {
	return s.writeValue(ctx, to, key, value, nil)
}

// writeValue takes the error of decoding the value, as writeFile does.
func (s *Service) writeValue(ctx context.Context, to Target, key Text, value io.Reader, decodeErr error) (Changed, error) {
	return s.publish(ctx, "kv_set", to, func(o repo.PublishOptions) (repo.Published, error) {
		if decodeErr != nil {
			return repo.Published{}, decodeErr
		}
		return s.Store.SetKey(ctx, string(to.Label), string(key), value, o)
	}, key)
}

func (s *Service) deleteKey(ctx context.Context, r keyRequest) (Changed, error) {
	return s.publish(ctx, "kv_delete", r.Target, func(o repo.PublishOptions) (repo.Published, error) {
		return s.Store.DeleteKey(ctx, string(r.Label), string(r.Key), o)
	}, r.Key)
}
