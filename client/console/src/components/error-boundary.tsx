import { Component, type ReactNode } from "react";
import { Notice } from "./status.tsx";

interface Props {
  resetKey: string;
  children: ReactNode;
}

interface State {
  resetKey?: string;
  error?: Error;
}

/** Shows an error thrown in rendering, such as for an unknown field, until `resetKey` changes. */
export class ErrorBoundary extends Component<Props, State> {
  override state: State = {};

  static getDerivedStateFromError(error: Error): State {
    return { error };
  }

  static getDerivedStateFromProps({ resetKey }: Props, state: State): State {
    return resetKey === state.resetKey ? state : { resetKey, error: undefined };
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <Notice tone="error">{error.message}</Notice> : this.props.children;
  }
}
