// SentencePiece's tokenizer.model: a protocol buffer, whose field numbers are those of sentencepiece_model.proto.
import { PbfReader } from 'pbf';
import { damaged } from '../../limits.js';
import { TOKEN_TYPE } from './vocabulary.js';

export const MODEL_TYPES = ['', 'Unigram', 'BPE', 'word', 'character'];

/** With the values that hold where the file has none. */
const emptyModel = () => ({
  pieces: [] as { text: string; score: number; type: number }[],
  type: 1,
  byteFallback: false,
  spaceIsSuffix: false,
  ids: { unk: 0, bos: 1, eos: 2 },
  hasNormalizer: false,
  normalizer: '',
  mapsCharacters: false,
  addsSpace: true,
  removesSpaces: true,
  escapesSpaces: true,
});
export type SentencePieceModel = ReturnType<typeof emptyModel>;

// Some pieces start with U+FEFF, which pbf's own decoder would drop.
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true, fatal: true });

function readPiece(field: number, piece: SentencePieceModel['pieces'][number], pbf: PbfReader) {
  if (field === 1) piece.text = utf8.decode(pbf.readBytes());
  else if (field === 2) piece.score = pbf.readFloat();
  else if (field === 3) piece.type = pbf.readVarint();
}

function readTrainer(field: number, model: SentencePieceModel, pbf: PbfReader) {
  if (field === 3) model.type = pbf.readVarint();
  else if (field === 24) model.spaceIsSuffix = pbf.readBoolean();
  else if (field === 35) model.byteFallback = pbf.readBoolean();
  else if (field === 40) model.ids.unk = pbf.readVarint(true);
  else if (field === 41) model.ids.bos = pbf.readVarint(true);
  else if (field === 42) model.ids.eos = pbf.readVarint(true);
}

function readNormalizer(field: number, model: SentencePieceModel, pbf: PbfReader) {
  model.hasNormalizer = true;
  if (field === 1) model.normalizer = pbf.readString();
  else if (field === 2) model.mapsCharacters = pbf.readBytes().length > 0;
  else if (field === 3) model.addsSpace = pbf.readBoolean();
  else if (field === 4) model.removesSpaces = pbf.readBoolean();
  else if (field === 5) model.escapesSpaces = pbf.readBoolean();
}

/** pbf does not check a message's length against the file's. */
function readMessage<T>(pbf: PbfReader, readField: (field: number, into: T, pbf: PbfReader) => void, into: T): T {
  const end = pbf.readVarint() + pbf.pos;
  if (end > pbf.length) throw new RangeError('A message runs past the end');
  return pbf.readFields(readField, into, end);
}

function readModel(field: number, model: SentencePieceModel, pbf: PbfReader) {
  if (field === 1) {
    const piece = readMessage(pbf, readPiece, { text: '', score: 0, type: TOKEN_TYPE.normal });
    if (piece.text === '' || piece.type < 1 || piece.type > TOKEN_TYPE.byte) throw new RangeError('Not a piece');
    model.pieces.push(piece);
  } else if (field === 2) readMessage(pbf, readTrainer, model);
  else if (field === 3) readMessage(pbf, readNormalizer, model);
}

export function parseSentencePiece(bytes: Uint8Array): SentencePieceModel {
  const fault = damaged('tokenizer.model', 'it is not a whole SentencePiece model. It may be cut short, or tiktoken’s');
  let model: SentencePieceModel;
  try {
    model = new PbfReader(bytes).readFields(readModel, emptyModel());
  } catch {
    throw fault;
  }
  // The normalizer comes last, so a file that is cut between two pieces lacks it.
  if (model.pieces.length === 0 || !model.hasNormalizer) throw fault;
  return model;
}
