import '../views/styles/views.css';
import './app.css';
import { Shell } from './shell.js';

new Shell(document.getElementById('app') as HTMLElement);
