// Compiles only while the built declarations keep what the frozen ones beside this file offer.
// The frozen ones differ from the release in two ways, so that additions pass. A union that may grow includes today's
// (`Now.ErrorCode | ...`), and a parameter that only the library can make has today's type (`Now.Model`).
import type * as Core from 'quantscope';
import type * as Element from 'quantscope/element';
import type * as Models from 'quantscope/models';
import type * as OldCore from './core.js';
import type * as OldElement from './element.js';
import type * as OldModels from './models.js';

type Opaque = ArrayBuffer | ArrayBufferView | Blob | URL | AbortSignal | ReadableStream | ReadonlyMap<string, unknown>;

/** The path of every field, at any depth. Assignability alone misses the loss of an optional one. */
type Paths<T, Path extends string = '', Depth extends 0[] = []> = Depth['length'] extends 7
  ? never
  : T extends Opaque
    ? never
    : T extends (...args: infer Args) => infer Result
      ? Paths<Args[number], `${Path}(_)`, [...Depth, 0]> | Paths<Awaited<Result>, `${Path}()`, [...Depth, 0]>
      : T extends readonly (infer Item)[]
        ? Paths<Item, `${Path}[]`, [...Depth, 0]>
        : T extends object
          ? { [K in keyof T & string]-?: `${Path}.${K}` | Paths<T[K], `${Path}.${K}`, [...Depth, 0]> }[keyof T & string]
          : never;

/** Methods as function properties, whose parameters TypeScript compares strictly. */
type Strict<T> = T extends Opaque | readonly unknown[]
  ? T
  : { [K in keyof T]: T[K] extends (...args: infer Args) => infer Result ? (...args: Args) => Result : T[K] };

// Each of these is `never`, or else says what broke.
type Lost<Old, New> = Exclude<Paths<Old>, Paths<New>>;
type Supplied<Old, New> = Lost<Old, New> | ([Old] extends [New] ? never : 'refuses what it took');
type Received<Old, New> = Lost<Old, New> | ([New] extends [Strict<Old>] ? never : 'lacks what it gave');
type Both<Old, New> = Supplied<Old, New> | Received<Old, New>;
type Holds<Broken extends never> = Broken;

export interface CoreTypes {
  module: Holds<Received<typeof OldCore, typeof Core>>;
  QuantscopeError: Holds<Received<OldCore.QuantscopeError, Core.QuantscopeError>>;
  ErrorCode: Holds<Both<OldCore.ErrorCode, Core.ErrorCode>>;
  KernelPath: Holds<Both<OldCore.KernelPath, Core.KernelPath>>;
  Tensor: Holds<Both<OldCore.Tensor, Core.Tensor>>;
  Numbers: Holds<Supplied<OldCore.Numbers, Core.Numbers>>;
  TensorLike: Holds<Supplied<OldCore.TensorLike, Core.TensorLike>>;
  SchemeObject: Holds<Supplied<OldCore.SchemeObject, Core.SchemeObject>>;
  Scheme: Holds<Supplied<OldCore.Scheme, Core.Scheme>>;
  Schemes: Holds<Supplied<OldCore.Schemes, Core.Schemes>>;
  PerGroup: Holds<Supplied<OldCore.PerGroup, Core.PerGroup>>;
  Range: Holds<Both<OldCore.Range, Core.Range>>;
  Options: Holds<Supplied<OldCore.Options, Core.Options>>;
  Packed: Holds<Both<OldCore.Packed, Core.Packed>>;
  Quantized: Holds<Both<OldCore.Quantized, Core.Quantized>>;
  Measurement: Holds<Received<OldCore.Measurement, Core.Measurement>>;
  Unfit: Holds<Received<OldCore.Unfit, Core.Unfit>>;
  Report: Holds<Received<OldCore.Report, Core.Report>>;
  Histogram: Holds<Received<OldCore.Histogram, Core.Histogram>>;
  Stats: Holds<Received<OldCore.Stats, Core.Stats>>;
  FormatInfo: Holds<Received<OldCore.FormatInfo, Core.FormatInfo>>;
  CalibrationMethod: Holds<Supplied<OldCore.CalibrationMethod, Core.CalibrationMethod>>;
  CalibratorState: Holds<Both<OldCore.CalibratorState, Core.CalibratorState>>;
  CalibratorOptions: Holds<Supplied<OldCore.CalibratorOptions, Core.CalibratorOptions>>;
  Calibrator: Holds<Received<OldCore.Calibrator, Core.Calibrator>>;
  IntMatrix: Holds<Supplied<OldCore.IntMatrix, Core.IntMatrix>>;
  Weights: Holds<Received<OldCore.Weights, Core.Weights>>;
  PerChannel: Holds<Supplied<OldCore.PerChannel, Core.PerChannel>>;
  LinearOptions: Holds<Supplied<OldCore.LinearOptions, Core.LinearOptions>>;
  SearchOptions: Holds<Supplied<OldCore.SearchOptions, Core.SearchOptions>>;
  Matches: Holds<Received<OldCore.Matches, Core.Matches>>;
  MatmulApi: Holds<Received<OldCore.MatmulApi, Core.MatmulApi>>;
  Quantscope: Holds<Received<OldCore.Quantscope, Core.Quantscope>>;
  LoadOptions: Holds<Supplied<OldCore.LoadOptions, Core.LoadOptions>>;
}

export interface ModelsTypes {
  module: Holds<Received<typeof OldModels, typeof Models>>;
  KnownFlag: Holds<Received<OldModels.KnownFlag, Extract<Models.Flag, { kind: OldModels.KnownFlag['kind'] }>>>;
  ErrorCode: Holds<Both<OldModels.ErrorCode, Models.ErrorCode>>;
  Source: Holds<Supplied<OldModels.Source, Models.Source>>;
  OpenOptions: Holds<Supplied<OldModels.OpenOptions, Models.OpenOptions>>;
  TensorInfo: Holds<Received<OldModels.TensorInfo, Models.TensorInfo>>;
  MetadataValue: Holds<Received<OldModels.MetadataValue, Models.MetadataValue>>;
  ReadOptions: Holds<Supplied<OldModels.ReadOptions, Models.ReadOptions>>;
  Model: Holds<Received<OldModels.Model, Models.Model>>;
  Importance: Holds<Supplied<OldModels.Importance, Models.Importance>>;
  Sample: Holds<Supplied<OldModels.Sample, Models.Sample>>;
  Progress: Holds<Received<OldModels.Progress, Models.Progress>>;
  AnalysisProgress: Holds<Received<OldModels.AnalysisProgress, Models.AnalysisProgress>>;
  AnalyzeOptions: Holds<Supplied<OldModels.AnalyzeOptions, Models.AnalyzeOptions>>;
  KeepReason: Holds<Both<OldModels.KeepReason, Models.KeepReason>>;
  Flag: Holds<Received<OldModels.Flag, Models.Flag>>;
  TensorAnalysis: Holds<Received<OldModels.TensorAnalysis, Models.TensorAnalysis>>;
  Total: Holds<Received<OldModels.Total, Models.Total>>;
  Analysis: Holds<Received<OldModels.Analysis, Models.Analysis>>;
  PlanFormat: Holds<Both<OldModels.PlanFormat, Models.PlanFormat>>;
  Pins: Holds<Supplied<OldModels.Pins, Models.Pins>>;
  PlanOptions: Holds<Supplied<OldModels.PlanOptions, Models.PlanOptions>>;
  PlannedTensor: Holds<Both<OldModels.PlannedTensor, Models.PlannedTensor>>;
  Plan: Holds<Both<OldModels.Plan, Models.Plan>>;
  ExportPaths: Holds<Supplied<OldModels.ExportPaths, Models.ExportPaths>>;
  PlanExport: Holds<Received<OldModels.PlanExport, Models.PlanExport>>;
  WriteOptions: Holds<Supplied<OldModels.WriteOptions, Models.WriteOptions>>;
}

type Property = Exclude<keyof OldElement.QuantScopeElement, keyof HTMLElement>;
type Detail<Name extends keyof OldElement.QuantScopeEvents> = Received<
  OldElement.QuantScopeEvents[Name]['detail'],
  (Element.QuantScopeEvents[Name] | GlobalEventHandlersEventMap[Name])['detail']
>;

export interface ElementTypes {
  properties: Holds<Supplied<Pick<OldElement.QuantScopeElement, Property>, Pick<Element.QuantScopeElement, Property>>>;
  tag: Holds<HTMLElementTagNameMap['quant-scope'] extends Element.QuantScopeElement & HTMLElement ? never : 'lost'>;
  QuantScopeResult: Holds<Received<OldElement.QuantScopeResult, Element.QuantScopeResult>>;
  result: Holds<Detail<'quantscope-result'>>;
  error: Holds<Detail<'quantscope-error'>>;
}
