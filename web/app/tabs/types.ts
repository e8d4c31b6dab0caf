// What the shell needs of a tab.
import type { Compute } from '../../views/compute/client.js';
import type { FileSource } from '../../views/compute/protocol.js';
import type { Language } from '../../views/messages/language.js';
import type { TensorState } from '../../views/tensor/state.js';
import type { ViewClass, ViewProps } from '../../views/view.js';
import type { PageService } from '../compute/service.js';
import type { LinkReader, LinkValues } from '../links/parameters.js';

export interface TabProps<State> extends ViewProps<State> {
  compute: Compute<PageService>;
  /** The Tensor tab's state, which holds the current tensor. */
  tensor: TensorState;
  changeTensor(patch: Partial<TensorState>): void;
  /** Goes to the Tensor tab, with these changes to its state. */
  openTensor(patch: Partial<TensorState>): void;
}

/** A tab's definition is part of the first view, so it must be small and leave its view to `load`. */
export interface Tab<State> {
  label: Record<Language, string>;
  /** An empty link gives the initial state. */
  read(link: LinkReader): State;
  /** Nothing of a local file may be written. `v`, `view`, `lang` and `theme` are the shell's. */
  write(state: State): LinkValues;
  /** Whether the view shows the current tensor, whose source and schemes the shell then adds to the link. */
  usesTensor?: boolean;
  /** The state after files are dropped on this tab. Without it, they open in the Tensor tab. */
  drop?(state: State, source: FileSource): State;
  load(): Promise<ViewClass<TabProps<State>>>;
}
